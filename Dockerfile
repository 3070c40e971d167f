# Serves a saved model. It has no PyTorch, which only `pet` and unusual sentence encoders need.
#   docker build -t autoseq .
#   docker run --rm -p 127.0.0.1:8000:8000 -v "$PWD/model:/model:ro" autoseq
FROM python:3.12-slim

WORKDIR /opt/autoseq
COPY LICENSE LICENSE
COPY README.md README.md
COPY pyproject.toml pyproject.toml
COPY src src
RUN pip install --no-cache-dir .

RUN useradd --create-home --uid 10001 autoseq
USER 10001
WORKDIR /home/autoseq

EXPOSE 8000
ENTRYPOINT ["autoseq"]
# A published port does not reach the container's own loopback.
CMD ["serve", "/model", "--host", "0.0.0.0", "--port", "8000"]
