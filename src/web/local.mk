libsmm_a_SOURCES += \
	%D%/actions.c %D%/api.c %D%/api.h %D%/views.c \
	%D%/charts.c %D%/charts.h \
	%D%/errands.c %D%/errands.h \
	%D%/guard.c %D%/guard.h \
	%D%/page.h \
	%D%/server.c %D%/server.h \
	%D%/token.c %D%/token.h

nodist_libsmm_a_SOURCES += src/web/page.c
CLEANFILES += src/web/page.c

page_files = $(addprefix src/web/page/, index.html icon.svg style.css api.js charts.js \
	connection.js dom.js main.js message.js overview.js panels.js search.js trail.js words.js)
EXTRA_DIST += $(page_files)

src/web/page.c: src/util/embed.sh $(page_files)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	(cd $(srcdir) && $(SHELL) src/util/embed.sh web/page.h page_files $(page_files)) \
		>$@.tmp && mv $@.tmp $@
