# From the repository's root: docker build -f deploy/Dockerfile -t bylaw .
# The image runs init, migrate, serve and worker. It has no Postgres, and no Node or shell for upstream commands.
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/bylaw ./cmd/bylaw && mkdir -m 700 /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/bylaw /usr/local/bin/bylaw
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV BYLAW_DATA=/data LOG_FORMAT=json MCP_ADDR=:3030 BRIDGE_ADDR=:3031
EXPOSE 3030 3031
ENTRYPOINT ["/usr/local/bin/bylaw"]
CMD ["serve"]
