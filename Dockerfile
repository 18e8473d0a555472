FROM python:3.13-slim-trixie AS build
WORKDIR /source
COPY pyproject.toml pins.txt README.md ./
COPY bot bot
COPY workers workers
RUN python -m venv /opt/runci \
    && /opt/runci/bin/pip install --no-cache-dir --constraint pins.txt .

FROM python:3.13-slim-trixie
# Debian keeps only a package's newest version, so a pin would break the build at the next security update.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends valkey-server \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home runci \
    && install --directory --owner runci --group runci --mode 700 /data
COPY --from=build /opt/runci /opt/runci
ENV PATH=/opt/runci/bin:$PATH RUNCI_HOST=0.0.0.0 RUNCI_DATA_DIR=/data PORT=8000
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# Ready means that Redis answers and, under `serve`, that a worker is up. A `worker` has no port: see compose.yaml.
HEALTHCHECK --interval=30s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import http.client, os, sys; web = http.client.HTTPConnection('127.0.0.1', int(os.environ['PORT'])); web.request('GET', '/readyz'); sys.exit(web.getresponse().status != 200)"]
ENTRYPOINT ["runci"]
CMD ["serve"]
