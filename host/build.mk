# The picket command. It is a static PIE because the dynamic loader would add to every start.

PREFIX ?= /usr/local
HOST_CFLAGS := -std=gnu11 -O2 -g -I. -D_GNU_SOURCE -D_FORTIFY_SOURCE=2 -pthread -fPIE \
	-fstack-protector-strong -fstack-clash-protection $(WARNINGS) \
	-DPICKET_VERSION='"$(VERSION)"'
HOST_SOURCES := $(wildcard host/*.c host/*/*.c)
HOST_OBJECTS := $(HOST_SOURCES:%.c=$(BUILD)/%.o)

all: $(HOST_OBJECTS)

$(BUILD)/host/%.o: host/%.c | need/libseccomp-dev need/libxen-dev
	@mkdir -p $(@D)
	$(CC) $(HOST_CFLAGS) -MMD -c $< -o $@

-include $(HOST_OBJECTS:.o=.d)
