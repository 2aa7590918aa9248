libsmm_a_SOURCES += %D%/ini.h %D%/settings.h
