#pragma once

namespace keyhole {

/// As in Linux. A path that leads through more symbolic links is taken for a loop.
inline constexpr int max_links_followed = 40;

}  // namespace keyhole
