# From the top of the repository: docker build -f tools/deploy/Dockerfile -t weightmap .
FROM debian:12-slim AS build
COPY . /source
RUN bash -c 'set -e; source /source/tools/setup.sh; install_packages dpkg-dev file; \
      configure /build -DCMAKE_INSTALL_PREFIX=/usr; compile /build; cpack --config /build/CPackConfig.cmake -B /package'

FROM debian:12-slim
COPY --from=build /package/*.deb /tmp/
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends /tmp/weightmap_*.deb \
    && rm -rf /tmp/weightmap_*.deb /var/lib/apt/lists/* \
    && install -d -o 1000 -g 1000 /var/cache/weightmap && mkdir /models
USER 1000:1000
# All of /models is served, or with MODEL_NAME one model of it.
ENV MODEL_BASE_PATH=/models XDG_CACHE_HOME=/var/cache
EXPOSE 8501
ENTRYPOINT ["weightmap", "serve", "--host=0.0.0.0"]
