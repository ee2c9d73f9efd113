# From the repository's root: docker build -f deploy/Dockerfile -t turntrack:0.4.0 .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/turntrack \
    && /opt/turntrack/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim
COPY --from=build /opt/turntrack /opt/turntrack
ENV PATH=/opt/turntrack/bin:$PATH
USER 10001:10001
ENTRYPOINT ["turntrack"]
CMD ["worker"]
