# The image of ekstep-operator: docker build -t ekstep-operator .
FROM rust:1.95-bookworm AS build
RUN rustup target add wasm32-unknown-unknown
WORKDIR /src
COPY . .
RUN cargo build --locked --release --package ekstep-operator

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/ekstep-operator /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["ekstep-operator"]
CMD ["run", "--listen=0.0.0.0:8080"]
