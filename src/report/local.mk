libsmm_a_SOURCES += \
	%D%/board.c %D%/board.h \
	%D%/causes.c %D%/causes.h \
	%D%/chronicle.c %D%/chronicle.h \
	%D%/crossing.c %D%/crossing.h \
	%D%/facts.c %D%/facts.h \
	%D%/facts_census.c %D%/facts_census.h \
	%D%/facts_json.c \
	%D%/glance.c %D%/glance.h \
	%D%/hit.c %D%/hit.h \
	%D%/journey.c %D%/journey.h \
	%D%/json.c %D%/json.h \
	%D%/log_tail.c %D%/log_tail.h \
	%D%/metrics.c %D%/metrics.h \
	%D%/needle.c %D%/needle.h \
	%D%/panel.c %D%/panel.h \
	%D%/period.c %D%/period.h \
	%D%/strays.c %D%/strays.h \
	%D%/throughput.c %D%/throughput.h \
	%D%/trace.c %D%/trace.h \
	%D%/transcript.c \
	%D%/unfiled.c %D%/unfiled.h \
	%D%/walk.c %D%/walk.h

tests_unit_tests_SOURCES += \
	tests/unit/test_history.c \
	tests/unit/test_needle.c \
	tests/unit/test_readings.c
