libsmm_a_SOURCES += %D%/commands.h
