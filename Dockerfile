FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# .git comes too, since Go takes the binary's version from it.
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags="-s -w" -o /out/tenure ./cmd/tenure

# It has no shell, and has the public authorities, which NetBird's management server needs.
FROM gcr.io/distroless/static-debian12:nonroot
LABEL org.opencontainers.image.source=https://github.com/tenure-project/tenure org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /out/tenure /usr/local/bin/tenure
# A number, so that a kubelet can see that it is not root.
USER 65532:65532
ENTRYPOINT ["tenure"]
