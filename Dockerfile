# The service. The repositories' commands run on this image's tools, so add what yours need:
#   FROM intently
#   USER root
#   RUN apt-get update && apt-get install -y ruby
#   USER 10001
FROM node:24-trixie-slim

# The browser's version follows Debian's security updates, which a pin would hold back.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates chromium-headless-shell fonts-liberation git \
        python-is-python3 python3-venv tini \
    && rm -rf /var/lib/apt/lists/*

# The package managers that `intently init` writes commands for. They go below /usr, which the
# sandbox shows; the base image's own yarn is in /opt, which it does not.
RUN npm install --global --force --prefix /usr/local pnpm@10 yarn@1 \
    && npm cache clean --force

COPY requirements/server.txt /tmp/
RUN python3 -m venv /opt/intently \
    && /opt/intently/bin/pip install --no-cache-dir -r /tmp/server.txt 'uv==0.*'
COPY . /tmp/source
RUN /opt/intently/bin/pip install --no-cache-dir --no-deps /tmp/source \
    && rm -rf /tmp/source /tmp/server.txt \
    && ln -s /opt/intently/bin/intently /opt/intently/bin/uv /usr/local/bin/ \
    && useradd --uid 10001 --create-home intently \
    && install -d -o intently -m 700 /data

USER 10001
ENV INTENTLY_HOME=/data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=30s CMD ["python3", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["tini", "--", "intently"]
CMD ["serve", "--host", "0.0.0.0"]
