libsmm_a_SOURCES += %D%/metrics.c %D%/metrics.h %D%/needle.c %D%/needle.h
libsmm_a_SOURCES += %D%/blame.c %D%/blame.h %D%/causes.c %D%/causes.h %D%/chronicle.c \
	%D%/chronicle.h %D%/gist.c %D%/gist.h %D%/hit.c %D%/hit.h %D%/period.c %D%/period.h \
	%D%/throughput.c %D%/throughput.h %D%/trace.c %D%/trace.h %D%/transcript.c %D%/unfiled.c \
	%D%/unfiled.h
libsmm_a_SOURCES += %D%/board.c %D%/board.h %D%/facts.c %D%/facts.h %D%/facts_census.c \
	%D%/facts_census.h %D%/facts_json.c %D%/walk.c %D%/walk.h
libsmm_a_SOURCES += %D%/crossing.c %D%/crossing.h %D%/glance.c %D%/glance.h %D%/journey.c \
	%D%/journey.h
libsmm_a_SOURCES += %D%/panel.c %D%/panel.h %D%/strays.c %D%/strays.h
tests_unit_tests_SOURCES += tests/unit/test_readings.c
tests_unit_tests_SOURCES += tests/unit/test_history.c tests/unit/test_needle.c
