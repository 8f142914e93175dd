#include "agent/runner/device_listing.h"
