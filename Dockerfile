FROM python:3.13-slim

# LightGBM's wheel needs OpenMP. The fonts are for Chinese, Japanese and Korean names in pictures.
# The home folder is opened so that another user id can read the compiled kernels in it.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home forecastd \
    && chmod 755 /home/forecastd \
    && install --directory --owner forecastd --group forecastd --mode 700 /data

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/requirements.lock /source

# By number, so that an orchestrator can tell that it is not root.
USER 10001
WORKDIR /home/forecastd
# The kernels' cache stays writable, since they compile again on another kind of processor.
ENV FORECASTD_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/home/forecastd/kernels \
    MPLCONFIGDIR=/home/forecastd/matplotlib
RUN forecastd compile && python -c "import matplotlib.font_manager"

VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=5m --timeout=10s \
    CMD ["python", "-c", "import http.client as h, sys; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]

ENTRYPOINT ["forecastd"]
# On this address it starts only with FORECASTD_API_KEYS set.
CMD ["serve", "--host", "0.0.0.0"]
