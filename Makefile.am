# Each folder lists its own files, and their unit tests, in a local.mk.

AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(top_srcdir)/src $(DEPS_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes \
	-Wstrict-prototypes -Wwrite-strings $(WERROR_CFLAGS)
LDADD = libsmm.a $(DEPS_LIBS)
ARFLAGS = cr

noinst_LIBRARIES = libsmm.a
libsmm_a_SOURCES =
tests_unit_tests_SOURCES =
bin_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
BUILT_SOURCES =
TESTS =
CLEANFILES = $(EXTRA_PROGRAMS)
EXTRA_DIST = DEVELOPERS.md contrib doc

man1_MANS = doc/smm.1
doc_DATA = README $(wildcard $(srcdir)/doc/*.md $(srcdir)/doc/*.png)

include src/util/local.mk
include src/format/local.mk
include src/database/local.mk
include src/tray/local.mk
include src/listen/local.mk
include src/link/local.mk
include src/transport/local.mk
include src/broker/local.mk
include src/transform/local.mk
include src/config/local.mk
include src/spool/local.mk
include src/queue/local.mk
include src/source/local.mk
include src/source/sql/local.mk
include src/daemon/local.mk
include src/report/local.mk
include src/alert/local.mk
include src/web/local.mk
include src/cli/local.mk
include contrib/local.mk
include samples/local.mk
include tests/local.mk
include tests/bench/local.mk
include tests/torture/local.mk

# To look at a few files only: make tidy TIDY_FILES=../src/util/fs.c
TIDY_FILES = $(shell find $(srcdir)/src $(srcdir)/tests -name '*.c')
# How far the analyzer follows each function. Its own default, 225000, takes four times as long.
TIDY_NODES = 20000
.PHONY: tidy
tidy: config.h $(BUILT_SOURCES)
	$(AM_V_at)printf '%s\n' $(TIDY_FILES) | xargs -P "$$(nproc)" -I {} clang-tidy --quiet {} -- \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) \
		-std=c11 -fno-caret-diagnostics $(DEFS) -I. $(tests_unit_tests_CPPFLAGS)
