# A Dataflow worker. Its Python and its Beam must be the driver's:
#   docker build --platform linux/amd64 --build-arg PYTHON=3.11 \
#       --build-arg BEAM=$(python -c 'import apache_beam as b; print(b.__version__)') .
ARG PYTHON=3.11
ARG BEAM=2.79.0
FROM apache/beam_python${PYTHON}_sdk:${BEAM} AS beam

FROM python:${PYTHON}-slim
ARG BEAM
COPY --from=beam /opt/apache/beam /opt/apache/beam
COPY . /tmp/gecforge
ENV GECFORGE_CACHE=/opt/gecforge RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT=1
# Kernels for any x86-64 processor, since a worker's may differ from the builder's and would compile its own.
ENV NUMBA_CPU_NAME=generic
# The two small builds leave their tables and compiled kernels in the image.
RUN pip install --no-cache-dir "/tmp/gecforge[gcp]" "apache-beam==${BEAM}" \
    && pip check \
    && gecforge build --lang vi --out /tmp/gecforge/vi \
    && gecforge build --lang zh --out /tmp/gecforge/zh \
    && rm -r /tmp/gecforge
ENTRYPOINT ["/opt/apache/beam/boot"]
