libsmm_a_SOURCES += \
	%D%/blocks.c %D%/blocks.h \
	%D%/certificates.c %D%/certificates.h \
	%D%/closures.c %D%/closures.h \
	%D%/fields.c %D%/fields.h \
	%D%/findings.c %D%/findings.h \
	%D%/folder_shelf.c %D%/folder_shelf.h \
	%D%/hours.c %D%/hours.h \
	%D%/ini.c %D%/ini.h \
	%D%/ini_keys.c %D%/ini_keys.h \
	%D%/inputs.c %D%/inputs.h \
	%D%/keys.c %D%/keys.h \
	%D%/listening.c %D%/listening.h \
	%D%/members.c %D%/members.h \
	%D%/neighbours.c %D%/neighbours.h \
	%D%/outline.c %D%/outline.h \
	%D%/own_keys.c %D%/own_keys.h \
	%D%/peers.c %D%/peers.h \
	%D%/plain_text.c %D%/plain_text.h \
	%D%/receiving.c %D%/receiving.h \
	%D%/routing.c %D%/routing.h \
	%D%/settings.c %D%/settings.h \
	%D%/sketch.c %D%/sketch.h \
	%D%/source_tables.c %D%/source_tables.h \
	%D%/timetable.c %D%/timetable.h \
	%D%/treating.c %D%/treating.h \
	%D%/trust.c %D%/trust.h \
	%D%/values.c %D%/values.h \
	%D%/words.c %D%/words.h

tests_unit_tests_SOURCES += \
	tests/unit/test_ini.c \
	tests/unit/test_settings.c \
	tests/unit/test_values.c

dist_man5_MANS = doc/smm.config.txt.5

EXTRA_DIST += spool-layout/README spool-layout/request/.keep spool-layout/smm.config.txt
