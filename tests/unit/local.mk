check_PROGRAMS += tests/unit-tests
TESTS += tests/unit-tests

tests_unit_tests_CPPFLAGS = $(AM_CPPFLAGS) $(CHECK_CFLAGS) -DSOURCE_FOLDER='"$(abs_top_srcdir)"'
tests_unit_tests_LDADD = $(LDADD) $(CHECK_LIBS)
tests_unit_tests_SOURCES += %D%/main.c %D%/unit.h %D%/test_journal.c

include tests/fuzz/local.mk
include tests/tsan/local.mk
