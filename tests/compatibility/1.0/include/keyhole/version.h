/* The release that these headers belong to. */

#ifndef KEYHOLE_VERSION_H
#define KEYHOLE_VERSION_H

#define KEYHOLE_VERSION "1.0.0"
#define KEYHOLE_VERSION_MAJOR 1
#define KEYHOLE_VERSION_MINOR 0
#define KEYHOLE_VERSION_PATCH 0

#endif
