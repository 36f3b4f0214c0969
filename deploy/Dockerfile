# From the repository's root: docker build --file deploy/Dockerfile --tag oncebitten:local .

FROM python:3.11-slim-bookworm AS build
ENV UV_PROJECT_ENVIRONMENT=/opt/oncebitten \
    UV_COMPILE_BYTECODE=1 \
    UV_PYTHON_DOWNLOADS=never
WORKDIR /source
RUN pip install --no-cache-dir uv==0.13.15
# The dependencies come first, so that a change to the code does not fetch them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra fleet --extra llm --no-install-project
COPY LICENSE README.md ./
COPY skills skills
COPY src src
RUN uv sync --frozen --no-dev --extra fleet --extra llm --no-editable

FROM python:3.11-slim-bookworm
# `sweep` reads a checkout's history with git. Debian keeps only the latest version of a package.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 oncebitten \
    && useradd --no-log-init --uid 10001 --gid 10001 --home-dir /var/lib/oncebitten oncebitten \
    && install --directory --mode 0700 --owner 10001 --group 10001 /var/lib/oncebitten
COPY --from=build /opt/oncebitten /opt/oncebitten
ENV PATH=/opt/oncebitten/bin:$PATH \
    ONCEBITTEN_HOME=/var/lib/oncebitten \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /var/lib/oncebitten
EXPOSE 8000
CMD ["oncebitten", "serve", "--host", "0.0.0.0", "--port", "8000"]
