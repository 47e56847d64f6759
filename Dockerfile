FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p specloom -p specloom-server

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home --home-dir /var/lib/specloom specloom
COPY --from=build /src/target/release/specloom /src/target/release/specloom-server /usr/local/bin/
USER specloom
WORKDIR /var/lib/specloom
VOLUME /var/lib/specloom
ENV SPECLOOM_CONFIG=/etc/specloom/server.toml
EXPOSE 8080
CMD ["specloom-server", "serve"]
