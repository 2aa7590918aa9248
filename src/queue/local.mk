libsmm_a_SOURCES += \
	%D%/clerk.c %D%/clerk.h \
	%D%/connection.c %D%/connection.h \
	%D%/control.c %D%/control.h \
	%D%/control_user.c %D%/control_user.h \
	%D%/delivery.c %D%/delivery.h \
	%D%/duty.c %D%/duty.h \
	%D%/feed.c %D%/feed.h \
	%D%/herald.c %D%/herald.h \
	%D%/lanes.c %D%/lanes.h \
	%D%/queue.c %D%/queue.h \
	%D%/collector.c %D%/collector.h \
	%D%/feedback.c %D%/feedback.h \
	%D%/planner.c %D%/planner.h \
	%D%/reception.c %D%/reception.h \
	%D%/repeats.c %D%/repeats.h \
	%D%/setback.c %D%/setback.h \
	%D%/settings_watch.c %D%/settings_watch.h \
	%D%/shift.c %D%/shift.h \
	%D%/trace.c %D%/trace.h \
	%D%/trial.c %D%/trial.h \
	%D%/standing.c %D%/standing.h \
	%D%/vigil.c %D%/vigil.h \
	%D%/window.c %D%/window.h %D%/window_pending.c %D%/window_state.h

tests_unit_tests_SOURCES += tests/unit/test_queue.c
