"""HierarchicalForecast's MinTrace on the arrays in a file. Runs in the peers' environment."""

import sys
import time

import numpy as np
from hierarchicalforecast.methods import MinTrace, MinTraceSparse
from scipy.sparse import csr_matrix

path, name = sys.argv[1:]
given = np.load(path)
summing, deviations = given["summing"], np.sqrt(given["variances"])
# It takes its weights from residuals, so these are made to have the variances wanted.
residuals = np.outer(deviations, np.resize([1.0, -1.0], 21))
method = {"MinTrace": MinTrace, "MinTraceSparse": MinTraceSparse}[name]("wls_var")
summing = csr_matrix(summing) if name == "MinTraceSparse" else summing
started = time.process_time()
reconciled = method.fit_predict(
    S=summing, y_hat=given["means"], y_insample=residuals, y_hat_insample=0 * residuals
)
np.savez(path, means=reconciled["mean"], seconds=time.process_time() - started)
