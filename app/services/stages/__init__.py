"""The stages of a run, in the order of `StageName`. A run skips those that it does not need.

`forecast` is many jobs, which `services.chunks` does. Each other stage is one job, with a module
in this package and an entry here.
"""

from app.schemas.runs import StageName
from app.services.stages.alert import ALERT
from app.services.stages.learn import LEARN
from app.services.stages.publish import PUBLISH
from app.services.stages.pull import PULL
from app.services.stages.reconcile import RECONCILE
from app.services.stages.stage import Stage

STAGES: dict[StageName, Stage] = {
    "pull": PULL,
    "learn": LEARN,
    "reconcile": RECONCILE,
    "publish": PUBLISH,
    "alert": ALERT,
}
