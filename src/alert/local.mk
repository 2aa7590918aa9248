libsmm_a_SOURCES += \
	%D%/alerts.c %D%/alerts.h \
	%D%/channel.c %D%/channel.h \
	%D%/channel_command.c \
	%D%/channel_mail.c \
	%D%/channel_webhook.c \
	%D%/conditions.c %D%/conditions.h \
	%D%/dossier.c %D%/dossier.h \
	%D%/letter.c %D%/letter.h

tests_unit_tests_SOURCES += tests/unit/test_alerts.c

dist_man5_MANS += doc/smm.ini.5
