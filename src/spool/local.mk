libsmm_a_SOURCES += \
	%D%/adoption.c %D%/adoption.h \
	%D%/arrivals.c %D%/arrivals.h \
	%D%/backlog.c %D%/backlog.h \
	%D%/backup.c %D%/backup.h \
	%D%/calendar.c %D%/calendar.h \
	%D%/folder.c %D%/folder.h \
	%D%/handover.c %D%/handover.h \
	%D%/held.c %D%/held.h \
	%D%/history.c %D%/history.h \
	%D%/intake.c %D%/intake.h \
	%D%/journal.c %D%/journal.h \
	%D%/ledger.c %D%/ledger.h \
	%D%/listing.c %D%/listing.h \
	%D%/lock.c %D%/lock.h \
	%D%/marker.c %D%/marker.h \
	%D%/names.c %D%/names.h \
	%D%/needs.c %D%/needs.h \
	%D%/notice.c %D%/notice.h \
	%D%/output.c %D%/output.h \
	%D%/porter.c %D%/porter.h \
	%D%/pruner.c %D%/pruner.h \
	%D%/readiness.c %D%/readiness.h \
	%D%/records.c %D%/records.h \
	%D%/recovery.c %D%/recovery.h \
	%D%/retire.c %D%/retire.h \
	%D%/scanner.c %D%/scanner.h \
	%D%/shredder.c %D%/shredder.h \
	%D%/spool.c %D%/spool.h \
	%D%/sync_group.c %D%/sync_group.h \
	%D%/takeover.c %D%/takeover.h \
	%D%/takeover_begin.c \
	%D%/takeover_java.c %D%/takeover_java.h \
	%D%/takeover_work.c %D%/takeover_work.h \
	%D%/view.c %D%/view.h \
	%D%/wishes.c %D%/wishes.h

tests_unit_tests_SOURCES += tests/unit/test_names.c
