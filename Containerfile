# The image that packages/pkg-controller runs: pkg, and the programs that it needs for Git sources.
#
#   podman build --tag registry.example.com/pkg:0.1.0 .
#   docker build --file Containerfile --tag registry.example.com/pkg:0.1.0 .

FROM docker.io/library/rust:1.95-slim-trixie AS build
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY cli cli
COPY core core
# Cargo reads every member of the workspace, also those that it does not build.
COPY fuzz/checks fuzz/checks
COPY registry-tests registry-tests
RUN cargo build --release --locked --package pkg-cli

FROM docker.io/library/debian:trixie-slim
# ssh does not start for a user without a passwd entry.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 pkg \
    && useradd --uid 10001 --gid 10001 --create-home --shell /usr/sbin/nologin pkg
COPY --from=build /src/target/release/pkg /usr/local/bin/pkg
USER 10001:10001
# A git that is ended at a limit leaves its helpers to process 1, which must reap them.
ENTRYPOINT ["tini", "--", "pkg"]
CMD ["--help"]
