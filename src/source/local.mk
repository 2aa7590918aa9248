libsmm_a_SOURCES += \
	%D%/cdc_service.c %D%/cdc_service.h \
	%D%/cdc_wsdl.c %D%/cdc_wsdl.h \
	%D%/counter.c %D%/counter.h \
	%D%/http_parts.c %D%/http_parts.h %D%/http_source.c \
	%D%/soap_server.c %D%/soap_server.h %D%/soap_source.c \
	%D%/door.c %D%/door.h %D%/door_keeper.h %D%/door_state.h %D%/doorman.c \
	%D%/dialogue.c %D%/dialogue.h %D%/framing.h %D%/turns.c %D%/turns.h \
	%D%/framed_sources.h %D%/mllp_source.c %D%/tcp_source.c \
	%D%/hl7_ack.c %D%/hl7_ack.h \
	%D%/source.h %D%/sources.c \
	%D%/practice_records.c %D%/practice_records.h \
	%D%/practice_registry.c %D%/practice_registry.h

tests_unit_tests_SOURCES += tests/unit/test_source.c

# Source: MAIL
libsmm_a_SOURCES += \
	%D%/imap.c %D%/imap.h \
	%D%/imap_reply.c %D%/imap_reply.h \
	%D%/mail_parts.h %D%/mail_source.h \
	%D%/mail_text.c %D%/mail_text.h
if WITH_GMIME
libsmm_a_SOURCES += %D%/mail_limits.c %D%/mail_limits.h %D%/mail_parts.c %D%/mail_source.c
else
libsmm_a_SOURCES += %D%/mail_source_absent.c
endif

# smm demo, with the sample files that it carries.
libsmm_a_SOURCES += \
	src/cli/demo.c \
	src/cli/demo_folder.c src/cli/demo_folder.h \
	src/cli/demo_samples.h src/util/embedded.h \
	src/cli/demo_web.c src/cli/demo_web.h \
	src/cli/demo_show.c src/cli/demo_show.h
nodist_libsmm_a_SOURCES = src/cli/demo_samples.c
CLEANFILES += src/cli/demo_samples.c

demo_samples = samples/1-monday.hl7 samples/2-tuesday.hl7 samples/3-query.hl7
EXTRA_DIST += $(demo_samples) samples/smm.config.txt samples/smm.ini src/util/embed.sh

src/cli/demo_samples.c: src/util/embed.sh $(demo_samples)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	(cd $(srcdir) && $(SHELL) src/util/embed.sh cli/demo_samples.h demo_samples $(demo_samples)) \
		>$@.tmp && mv $@.tmp $@
