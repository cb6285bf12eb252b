APPS := $(BUILD)/tests/apps

# These are unpacked in the cache: installed, they would start services or displace another Node.
APP_PACKAGES_nginx := nginx
APP_PACKAGES_netperf := netperf
APP_PACKAGES_node := nodejs libnode108 node-acorn node-cjs-module-lexer node-undici
UNPACKED_APPS := $(addprefix $(APPS)/,nginx netperf node)

$(UNPACKED_APPS):
	@mkdir -p $(@D)
	tree=$$(scripts/fetch binary $(APP_PACKAGES_$(@F):%=%/bookworm)) && ln -sfn "$$tree" $@

$(APPS)/http_server: tests/apps/http_server.go | need/golang-1.19-go
	CGO_ENABLED=0 /usr/lib/go-1.19/bin/go build -o $@ $<

test-programs: $(UNPACKED_APPS) $(APPS)/http_server

# For tests/abi/socket_on_host.sh.
test-programs: $(patsubst %,$(BUILD)/tests/abi/socket_%.glibc,stream tcp udp many)
