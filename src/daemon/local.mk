libsmm_a_SOURCES += \
	%D%/bulletin.c %D%/bulletin.h \
	%D%/hints.c %D%/hints.h \
	%D%/pool.c %D%/pool.h \
	%D%/process.c %D%/process.h \
	%D%/root.c %D%/root.h \
	%D%/search.c %D%/search.h \
	%D%/service_manager.c %D%/service_manager.h \
	%D%/supervisor.c %D%/supervisor.h \
	%D%/thread_probe.c %D%/thread_probe.h \
	%D%/timer.h \
	%D%/tree.c %D%/tree.h \
	%D%/visit.c %D%/visit.h \
	%D%/watch.c %D%/watch.h

tests_unit_tests_SOURCES += \
	tests/unit/test_hints.c \
	tests/unit/test_pool.c \
	tests/unit/test_root.c \
	tests/unit/test_search.c \
	tests/unit/test_watch.c
