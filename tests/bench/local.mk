# The registry and the other programs here share no code with smm, so do not link libsmm.a.
EXTRA_PROGRAMS += tests/bench/registry tests/bench/bare-wire tests/bench/stopwatch

tests_bench_registry_SOURCES = %D%/registry.c
tests_bench_registry_LDADD = $(DEPS_LIBS)
tests_bench_bare_wire_SOURCES = %D%/bare_wire.c
tests_bench_bare_wire_LDADD = $(DEPS_LIBS)
tests_bench_stopwatch_SOURCES = %D%/stopwatch.c
tests_bench_stopwatch_LDADD =

EXTRA_DIST += %D%/bench.py %D%/checks.py %D%/connection.py %D%/dialects.py %D%/features.py \
	%D%/figures.py %D%/messages.py %D%/movers.py %D%/rig.py %D%/samples.py %D%/session.py \
	%D%/onlookers.py %D%/targets.py %D%/width.py

# For the options: make bench BENCH_FLAGS=--help
.PHONY: bench
bench: $(bin_PROGRAMS) tests/bench/registry$(EXEEXT) tests/bench/bare-wire$(EXEEXT) \
		tests/bench/stopwatch$(EXEEXT)
	$(AM_V_at)python3 -B $(srcdir)/%D%/bench.py --build $(builddir) $(BENCH_FLAGS)
