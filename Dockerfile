# GoReleaser builds this image around a binary that it has compiled.
FROM alpine:3
RUN apk add --no-cache git openssh-client
COPY platen /usr/local/bin/platen
# The image runs as any user, so that the files it writes can belong to the caller.
ENV HOME=/tmp
WORKDIR /work
ENTRYPOINT ["platen"]
