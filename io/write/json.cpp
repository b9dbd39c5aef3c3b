#include "vpipe/io/json.hpp"

#include <nlohmann/json.hpp>

namespace vpipe::io {
namespace {

using Json = nlohmann::ordered_json;

struct ToJson {
  Json operator()(std::int64_t count) const { return count; }
  Json operator()(const std::optional<double>& figure) const { return figure ? Json(*figure) : Json(); }
  Json operator()(const std::string& text) const { return text; }
  Json operator()(bool truth) const { return truth; }
};

}  // namespace

std::string json_object(const std::vector<JsonMember>& members) {
  auto object = Json::object();
  for (const JsonMember& member : members) object[member.name] = std::visit(ToJson{}, member.value);
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace vpipe::io
