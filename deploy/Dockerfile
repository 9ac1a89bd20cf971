# Build from the project's root: docker build -f deploy/Dockerfile -t illocute .
FROM python:3.11.15-slim-bookworm AS base
ENV PATH=/opt/illocute/bin:$PATH

FROM base AS build
# PyPI's torch brings several gigabytes of CUDA, which tagging never uses.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
# Wheels only, since this image has no compiler.
ENV PIP_NO_CACHE_DIR=1 PIP_ONLY_BINARY=:all:
WORKDIR /src
RUN python -m venv /opt/illocute
COPY constraints.txt ./
RUN pip install --constraint constraints.txt --index-url "$TORCH_INDEX" --no-deps torch
COPY pyproject.toml README.md LICENSE ./
COPY model/illocute model/illocute
COPY stream/illocute_stream stream/illocute_stream
RUN pip install --constraint constraints.txt . && pip check

FROM base
COPY --from=build /opt/illocute /opt/illocute
RUN useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin illocute
# By number, so that Kubernetes can tell that it is not root.
USER 10001
ENV PYTHONUNBUFFERED=1 ILLOCUTE_METRICS_HOST=0.0.0.0 ILLOCUTE_METRICS_PORT=9464
ENTRYPOINT ["illocute"]
CMD ["worker"]
