# The suites image, with a driver that a microcode revision slows. An emulator's never would.
ARG SUITES
FROM ${SUITES}
USER root
COPY slow_driver.py /opt/slowdown/
RUN cd /opt/slowdown \
 && chmod 755 . slow_driver.py \
 && ln -s /opt/sgxbench/lib/python3*/site-packages/sgxbench/bin real \
 && ln -s real/* . \
 && ln -sf slow_driver.py sgxbench-native-avx2
ENV SGXBENCH_DRIVERS=/opt/slowdown
USER 10001:10001
