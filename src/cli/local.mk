bin_PROGRAMS += smm
smm_SOURCES = %D%/commands.h %D%/main.c %D%/run.c %D%/run_web.c %D%/run_web.h
smm_SOURCES += %D%/sync.c
smm_SOURCES += %D%/roots.c %D%/roots.h
smm_SOURCES += %D%/control.c %D%/progress.c %D%/progress.h %D%/status.c %D%/status_table.c \
	%D%/status_table.h
smm_SOURCES += %D%/check.c %D%/check_connection.c %D%/check_connection.h %D%/check_folder.c \
	%D%/check_folder.h %D%/check_ports.c %D%/check_ports.h
smm_SOURCES += %D%/find.c %D%/find_scope.c %D%/find_scope.h %D%/rejects.c
smm_SOURCES += %D%/init.c %D%/init_ask.c %D%/init_ask.h %D%/init_form.c %D%/init_form.h \
	%D%/init_interview.c %D%/init_interview.h %D%/init_site.c %D%/init_site.h
smm_SOURCES += %D%/preview.c %D%/preview_diff.c %D%/preview_diff.h
