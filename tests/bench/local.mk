# The registry and the other programs here share no code with smm, so do not link libsmm.a.
bench_programs = tests/bench/registry$(EXEEXT) tests/bench/bare-wire$(EXEEXT) \
	tests/bench/stopwatch$(EXEEXT) tests/bench/senders$(EXEEXT) \
	tests/bench/bare-listener$(EXEEXT) tests/bench/bare-xslt$(EXEEXT)
EXTRA_PROGRAMS += tests/bench/registry tests/bench/bare-wire tests/bench/stopwatch \
	tests/bench/senders tests/bench/bare-listener tests/bench/bare-xslt

tests_bench_registry_SOURCES = %D%/registry.c
tests_bench_registry_LDADD = $(DEPS_LIBS)
tests_bench_bare_wire_SOURCES = %D%/bare_wire.c
tests_bench_bare_wire_LDADD = $(DEPS_LIBS)
tests_bench_stopwatch_SOURCES = %D%/stopwatch.c
tests_bench_stopwatch_LDADD =
tests_bench_senders_SOURCES = %D%/senders.c
tests_bench_senders_LDADD = $(DEPS_LIBS)
tests_bench_bare_listener_SOURCES = %D%/bare_listener.c
tests_bench_bare_listener_LDADD = $(DEPS_LIBS)
tests_bench_bare_xslt_SOURCES = %D%/bare_xslt.c
tests_bench_bare_xslt_LDADD = $(DEPS_LIBS)

if WITH_RABBITMQ
bench_programs += tests/bench/bare-publisher$(EXEEXT)
EXTRA_PROGRAMS += tests/bench/bare-publisher
tests_bench_bare_publisher_SOURCES = %D%/bare_publisher.c
tests_bench_bare_publisher_LDADD = $(DEPS_LIBS)
endif

EXTRA_DIST += %D%/bench.py %D%/checks.py %D%/connection.py %D%/dialects.py %D%/features.py \
	%D%/figures.py %D%/messages.py %D%/movers.py %D%/rig.py %D%/samples.py %D%/session.py \
	%D%/onlookers.py %D%/targets.py %D%/width.py %D%/documents.py %D%/hub.py \
	%D%/mail.py %D%/receiving.py %D%/routing.py %D%/manifest.xsd %D%/declaration.xsl \
	%D%/link.py %D%/tables.py %D%/cluster.py

# For the options: make bench BENCH_FLAGS=--help
.PHONY: bench
bench: $(bin_PROGRAMS) $(bench_programs)
	$(AM_V_at)PYTHONPATH=$(srcdir)/tests $(PYTHON) -B $(srcdir)/%D%/bench.py \
		--build $(builddir) $(BENCH_FLAGS)
