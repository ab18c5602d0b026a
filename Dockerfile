FROM python:3.11-slim AS build
RUN python -m venv /opt/rareweak
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY core core
COPY service service
RUN /opt/rareweak/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home rareweak && install --directory --owner rareweak /data
COPY --from=build /opt/rareweak /opt/rareweak
ENV PATH=/opt/rareweak/bin:$PATH
ENV RAREWEAK_HOST=0.0.0.0
ENV RAREWEAK_DATA_DIR=/data
ENV NUMBA_CACHE_DIR=/data/kernels
ENV XDG_CACHE_HOME=/data/cache
ENV MPLCONFIGDIR=/data/cache/matplotlib
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=5m --timeout=10s CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', os.environ.get('RAREWEAK_PORT', 8000)); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["rareweak"]
CMD ["serve"]
