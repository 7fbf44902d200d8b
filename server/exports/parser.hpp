#pragma once

#include "keyhole/server/exports/options.hpp"
#include "keyhole/server/exports/words.hpp"
#include "keyhole/server/exports_file.hpp"

namespace keyhole::server::exports {

/// Turns the entries of exports(5) files into exports.
class Parser {
 public:
  /// A strict parser looks at each folder and resolves each host name, and throws where a lenient
  /// one refuses an entry.
  enum class Mode : std::uint8_t { strict, lenient };

  explicit Parser(Mode mode) : mode_(mode) {}

  /// `name` is for messages. Throws std::system_error.
  void add_file(std::string name, std::string_view text);
  const ExportsRead& result() const noexcept { return result_; }

 private:
  void add_entry(const std::vector<Word>& words);
  void add_client(ExportConfig& config, const std::string& word, Settings settings);
  void add_rule(ExportConfig& config, Network clients, const ExportOptions& options);
  std::string take_fsid(ExportConfig& config, const std::string& fsid) const;
  ExportConfig& export_of(const std::string& path);
  void refuse(const std::string& why);
  void warn(const std::string& what) { result_.warnings.push_back(place() + what); }
  std::string place() const { return file_ + ":" + std::to_string(line_) + ": "; }

  Mode mode_;
  std::string file_;
  std::size_t line_ = 1;
  ExportsRead result_;
};

}  // namespace keyhole::server::exports
