bin_PROGRAMS += smm
smm_SOURCES = %D%/commands.h %D%/main.c %D%/run.c
