/* Linked into the static binary alone. For users and hosts, glibc loads the modules that /etc/nsswitch.conf names, and
 * one such as systemd's crashes a static program. These two sources are built in, so nothing is loaded. */

#include <nss.h>

__attribute__((constructor)) static void use_built_in_lookups(void)
{
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("hosts", "files dns");
}
