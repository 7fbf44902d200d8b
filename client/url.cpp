#include "keyhole/client/url.hpp"

#include <charconv>

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/text/option_value.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t most_steps_back = 1024;

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Url parse() {
    if (text_.find('\0') != npos) throw_error(Errc::invalid_url, "a URL cannot hold a NUL byte");
    const std::size_t scheme_end = text_.find("://");
    const bool has_scheme = scheme_end != npos && text_.find('/') > scheme_end;
    if (has_scheme && io::lower_case(text_.substr(0, scheme_end)) == "nfs") {
      parse_full_form(text_.substr(scheme_end + 3));
    } else if (has_scheme) {
      fail("its scheme is not nfs");
    } else {
      parse_mount_form();
    }
    return url_;
  }

 private:
  void parse_full_form(std::string_view rest) {
    const std::size_t query = std::min(rest.find('?'), rest.size());
    const std::size_t path = std::min(rest.find('/'), query);
    const std::string_view port = take_host(rest.substr(0, path));
    if (port.find(':', 1) != npos) fail("an IPv6 address must be in brackets");
    if (!port.empty()) url_.options.set("port", port.substr(1));
    url_.host = unescape(url_.host);
    set_path(unescape(rest.substr(path, query - path)));

    if (query == rest.size()) return;
    url_.query =
        unescape(fmt::format("{}", fmt::join(io::split(rest.substr(query + 1), '&'), ",")));
    bool has_option = false;
    transport::for_each_option(url_.query, [&](auto... /*option*/) { has_option = true; });
    if (!has_option) fail("no option follows its question mark, which in a name is written as %3F");
    url_.options.set_all(url_.query);
  }

  void parse_mount_form() {
    const std::size_t path = text_.find('/');
    if (path == npos || !Url::resembles(text_)) fail("it names no server and path");
    if (take_host(text_.substr(0, path)) != ":") {
      fail("in this form the port is an option, and an IPv6 address goes in brackets");
    }
    set_path(text_.substr(path));
  }

  // Returns what follows the host: nothing, or a colon and the rest.
  std::string_view take_host(std::string_view authority) {
    std::size_t end = std::min(authority.find(':'), authority.size());
    url_.host = authority.substr(0, end);
    if (authority.starts_with('[')) {
      end = authority.find(']');
      if (end == npos) fail("a bracket is not closed");
      url_.host = authority.substr(1, end++ - 1);
      if (end < authority.size() && authority[end] != ':') fail("text follows its IPv6 address");
    } else if (authority.starts_with("::")) {
      fail("an IPv6 address must be in brackets");
    }
    if (url_.host.empty()) fail("it names no server");
    if (url_.host.find('@') != npos) fail("NFS takes no user name, only uid= and gid=");
    return authority.substr(end);
  }

  void set_path(std::string_view path) {
    std::vector<std::string_view> parts;
    for (const std::string_view part : io::split(path, '/')) {
      url_.names_contents = part == "." || part == "..";
      if (part == "..") {
        if (parts.empty()) continue;
        if (url_.folders_left.size() == most_steps_back) fail("it has too many .. parts");
        url_.folders_left.push_back(fmt::format("/{}", fmt::join(parts, "/")));
        parts.pop_back();
      } else if (part != ".") {
        parts.push_back(part);
      }
    }
    url_.path = fmt::format("/{}", fmt::join(parts, "/"));
    url_.names_folder = path.ends_with('/') || url_.names_contents;
  }

  std::string unescape(std::string_view text) const {
    std::string plain;
    for (std::size_t index = 0; index < text.size(); ++index) {
      auto code = static_cast<unsigned char>(text[index]);
      if (code == '%') {
        const std::string digits(text.substr(index + 1, 2));
        const char* const end = digits.data() + digits.size();
        if (digits.size() != 2 || std::from_chars(digits.data(), end, code, 16).ptr != end) {
          fail("a percent sign must be written as %25");
        }
        index += 2;
      }
      if (code == 0) fail("it holds a NUL byte");
      plain.push_back(static_cast<char>(code));
    }
    return plain;
  }

  [[noreturn]] void fail(std::string_view why) const {
    throw_error(
        Errc::invalid_url,
        fmt::format("'{}' is not a valid URL: {}; write nfs://host[:port]/path or host:/path",
                    text_, why));
  }

  std::string_view text_;
  Url url_;
};

}  // namespace

Url Url::parse(std::string_view text) { return Parser(text).parse(); }

bool Url::resembles(std::string_view text) {
  const std::size_t slash = text.find('/');
  return slash != npos && slash > 0 && text[slash - 1] == ':';
}

}  // namespace keyhole
