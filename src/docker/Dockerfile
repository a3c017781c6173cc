FROM maven:3.10-eclipse-temurin-25 AS build
WORKDIR /build
COPY pom.xml LICENSE ./
COPY src/main src/main
RUN mvn -B -ntp -Dquick package

FROM eclipse-temurin:25-jre
RUN useradd --system --uid 10001 sluice && install -d -o sluice /var/lib/sluice
COPY sluice LICENSE NOTICE /opt/sluice/
COPY src/assembly/THIRD-PARTY.txt /opt/sluice/
COPY --from=build /build/target/lib /opt/sluice/lib
COPY --from=build /build/target/sluice.jar /opt/sluice/
# Sluice also runs without the cache, so a failure does not fail the build.
RUN /opt/sluice/sluice aot-cache || true
USER 10001
WORKDIR /var/lib/sluice
ENV SLUICE_HTTP=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["/opt/sluice/sluice"]
CMD ["run"]
