#include "keyhole/server/exports/export_builder.hpp"

#include <algorithm>

#include "keyhole/registration/error.hpp"

namespace keyhole::server {
namespace {

namespace fs = std::filesystem;
using std::chrono::steady_clock;

constexpr Duration longest_build = std::chrono::seconds(2);

// What tells one entry's folder from another's, before anything is known of either.
std::string key_of(const ExportConfig& config) {
  std::string key = config.directory.string() + '\0' + config.fsid;
  for (const fs::path& point : config.mount_points) key += '\0' + point.string();
  return key;
}

bool is_host_name(const Network& clients) noexcept {
  return clients.is_name() && clients.breadth() == Network::Breadth::host;
}

bool is_below(const fs::path& path, const fs::path& folder) {
  const auto [rest, unmatched] = std::ranges::mismatch(path, folder);
  return unmatched == folder.end() && rest != path.end();
}

template <class Map>
void drop_answered(Map& questions) {
  std::erase_if(questions, [](const auto& entry) {
    return entry.second.wait_for(Duration()) == std::future_status::ready;
  });
}

}  // namespace

class ExportBuilder::Build {
 public:
  explicit Build(ExportBuilder& builder) : builder_(builder) {}

  Result run(const std::vector<ExportConfig>& configs) {
    take_all(configs);
    if (std::ranges::any_of(entries_, &Entry::crosses_mounts)) take_all(mounts_below(configs));
    auto exports = std::make_shared<ExportSet>(builder_.storage_.key);
    for (Entry& entry : entries_) {
      add(*exports, entry);
      entry.volume->tree.set_index_memory(builder_.storage_.index_memory / entries_.size());
    }
    for (const auto& [id, rules] : awaited_) exports->add_awaited(id, rules);
    for (const auto& [key, volume] : builder_.volumes_) {
      if (!exports->holds(*volume)) close_in_background(volume);
    }
    builder_.paths_ = std::move(paths_);
    builder_.volumes_ = std::move(volumes_);
    builder_.addresses_ = std::move(addresses_);
    result_.exports = builder_.previous_ = std::move(exports);
    return std::move(result_);
  }

 private:
  struct Entry {
    bool crosses_mounts() const {
      return std::ranges::any_of(rules,
                                 [](const ExportRule& rule) { return rule.options.cross_mounts; });
    }

    fs::path given_path;
    std::vector<ExportRule> rules;
    std::shared_ptr<Volume> volume;
    const Export* added = nullptr;
  };

  void take_all(const std::vector<ExportConfig>& configs) {
    for (const ExportConfig& config : configs) ask_about(config);
    deadline_ = steady_clock::now() + longest_build;
    for (const ExportConfig& config : configs) {
      try {
        take(config);
      } catch (const std::system_error& failure) {
        if (!config.may_wait) throw;
        awaited_.emplace_back(export_id_of(path_of(config), config.fsid), config.rules);
        result_.problems.insert(failure.code().message());
      }
    }
  }

  void ask_about(const ExportConfig& config) {
    result_.depends_on_mounts = result_.depends_on_mounts || config.may_wait;
    const std::string key = key_of(config);
    const fs::path& expected = paths_[key] = builder_.paths_[key];
    Opening& opening = builder_.openings_[key];
    if (!opening.valid()) {
      opening = builder_.for_folders_.start(
          [config, expected, storage = builder_.storage_, previous = builder_.previous_] {
            return open_folder(config, expected, storage, previous);
          });
    }
    for (const ExportRule& rule : config.rules) {
      if (!is_host_name(rule.clients)) continue;
      result_.depends_on_names = true;
      const std::string& host = rule.clients.to_string();
      Resolution& resolution = builder_.resolutions_[host];
      if (!resolution.valid())
        resolution = builder_.for_names_.start([host] { return addresses_of(host); });
    }
  }

  void take(const ExportConfig& config) {
    std::shared_ptr<Volume> volume = volume_of(config);
    std::vector<ExportRule> rules;
    for (const ExportRule& rule : config.rules) {
      const std::vector<Network> all = is_host_name(rule.clients)
                                           ? addresses_for(rule.clients.to_string())
                                           : std::vector{rule.clients};
      for (const Network& clients : all) rules.push_back({clients, rule.options});
    }
    const auto same = std::ranges::find_if(
        entries_, [&](const Entry& other) { return other.volume->id() == volume->id(); });
    if (same == entries_.end()) {
      entries_.push_back(
          {fs::absolute(config.directory).lexically_normal(), std::move(rules), std::move(volume)});
    } else if (config.may_wait && same->volume->path() == volume->path()) {
      same->rules.insert(same->rules.end(), rules.begin(), rules.end());  // it has two names
    } else {
      throw_error(Errc::invalid_option,
                  volume->path().string() + " has the path or the fsid of another export");
    }
  }

  // An export that was being served stays so while its file system is stuck.
  std::shared_ptr<Volume> volume_of(const ExportConfig& config) {
    const std::string key = key_of(config);
    const Opening& opening = builder_.openings_.at(key);
    if (!config.may_wait || opening.wait_until(deadline_) == std::future_status::ready) {
      paths_[key] = opening.get().path;
      throw_if(opening.get().error);
      return volumes_[key] = opening.get().volume;
    }
    const std::string problem = config.directory.string() + ": its file system does not answer";
    if (!builder_.volumes_.contains(key))
      throw_if(explain(errno_error(ETIMEDOUT), "cannot export " + problem));
    return volumes_[key] = builder_.volumes_.at(key);
  }

  // As far as that is known.
  fs::path path_of(const ExportConfig& config) const {
    const fs::path& known = paths_.at(key_of(config));
    return known.empty() ? (config.directory / "").lexically_normal().parent_path() : known;
  }

  // A host keeps its addresses while the name servers are silent.
  std::vector<Network> addresses_for(const std::string& host) {
    const Resolution& resolution = builder_.resolutions_.at(host);
    std::error_code error =
        explain(errno_error(EAGAIN), "cannot resolve '" + host + "': no name server answers");
    try {
      if (resolution.wait_until(deadline_) == std::future_status::ready)
        return addresses_[host] = resolution.get();
    } catch (const std::system_error& failure) {
      error = failure.code();
    }
    if (is_resolver_outage(error) && builder_.addresses_.contains(host))
      return addresses_[host] = builder_.addresses_.at(host);
    result_.problems.insert(error.message());
    return {};
  }

  // A mount that has an entry of its own gets no rights from above, even while it cannot be served.
  std::vector<ExportConfig> mounts_below(const std::vector<ExportConfig>& named) {
    result_.depends_on_mounts = true;
    mount_points_ = mount_points();
    std::vector<ExportConfig> configs;
    for (const fs::path& point : mount_points_) {
      const auto covers = [&](const Entry& entry) {
        return entry.crosses_mounts() && is_below(point, entry.volume->path());
      };
      const auto is_it = [&](const ExportConfig& config) { return path_of(config) == point; };
      if (std::ranges::none_of(entries_, covers) || std::ranges::any_of(named, is_it)) continue;
      configs.push_back({.directory = point, .may_wait = true});
      builder_.paths_[key_of(configs.back())] = point;
    }
    return configs;
  }

  // Adds the export above it first, which is the innermost that holds its mount point.
  void add(ExportSet& exports, Entry& entry) {
    if (entry.added != nullptr) return;
    const fs::path& path = entry.volume->path();
    Entry* above = nullptr;
    for (Entry& other : entries_) {
      if (mount_points_.contains(path) && is_below(path, other.volume->path()) &&
          (above == nullptr || is_below(other.volume->path(), above->volume->path()))) {
        above = &other;
      }
    }
    if (above != nullptr) add(exports, *above);
    entry.added = &exports.add(
        {entry.given_path, entry.rules, entry.volume, above != nullptr ? above->added : nullptr});
  }

  ExportBuilder& builder_;
  TimePoint deadline_;
  std::vector<Entry> entries_;
  std::vector<std::pair<ExportId, std::vector<ExportRule>>> awaited_;
  std::set<fs::path> mount_points_;
  decltype(ExportBuilder::paths_) paths_;
  decltype(ExportBuilder::volumes_) volumes_;
  decltype(ExportBuilder::addresses_) addresses_;
  Result result_;
};

ExportBuilder::Result ExportBuilder::build(const std::vector<ExportConfig>& configs, Links links) {
  auto paths_before = links == Links::followed_anew ? std::exchange(paths_, {}) : paths_;
  // An answer that came too late for its build is used by the next, so slow folders and names work
  // too.
  const auto forget_answers = [this] {
    drop_answered(openings_);
    drop_answered(resolutions_);
  };
  try {
    Result result = Build(*this).run(configs);
    forget_answers();
    return result;
  } catch (...) {
    paths_ = std::move(paths_before);
    forget_answers();
    throw;
  }
}

}  // namespace keyhole::server
