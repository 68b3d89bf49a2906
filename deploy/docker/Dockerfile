# From the repository's root: docker build -f deploy/docker/Dockerfile -t bridle .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -trimpath -o /bridle ./cmd/bridle

FROM debian:bookworm-slim
# This pins the browser, and every other package: Debian's mirrors keep only the newest.
ARG SNAPSHOT=20270101T000000Z
RUN rm /etc/apt/sources.list.d/debian.sources \
    && printf 'deb [check-valid-until=no] http://snapshot.debian.org/archive/%s main\n' \
        "debian/$SNAPSHOT bookworm" "debian-security/$SNAPSHOT bookworm-security" >/etc/apt/sources.list \
    && apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates chromium-headless-shell fontconfig fonts-liberation fonts-noto-cjk tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/bridle --create-home bridle
COPY --from=build /bridle /usr/bin/bridle
USER 10001:10001
WORKDIR /var/lib/bridle
ENV BRIDLE_HOME=/var/lib/bridle BRIDLE_LISTEN=0.0.0.0:7700
VOLUME /var/lib/bridle
EXPOSE 7700
ENTRYPOINT ["tini", "--", "bridle"]
CMD ["serve"]
