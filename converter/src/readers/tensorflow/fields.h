// The fields of TensorFlow's protobuf messages that are read. The binary parsers take their numbers from this table,
// and the text format is translated by it, so a field cannot be known to one form alone.
#pragma once

#include <cstdint>
#include <string_view>

namespace weightmap::converter::tensorflow {

/// The scalar types, then the messages. An "entry" is one of a map.
// clang-format off
enum class Proto {
  string, integer, boolean, data_type, float32, float64,
  ignored, checkpoint_state, saved_model, meta_graph, meta_info, saver, collection_entry, collection, node_list,
  any_list, any, signature_entry, signature, port_entry, tensor_info, asset,
  object_graph, object, child, user_object, variable, constant, concrete_entry, concrete_function, saved_function,
  saved_asset,
  graph, versions, library, function, op_def, argument, name_entry,
  node, attribute_entry, attribute, attribute_list, function_reference, tensor, shape, dimension,
};
// clang-format on

struct ProtoField {
  Proto message;
  std::string_view name;
  std::uint32_t number;
  Proto type;
};

namespace field_table {

using enum Proto;

// clang-format off
inline constexpr ProtoField kFields[] = {
    {checkpoint_state, "model_checkpoint_path", 1, string},
    {saved_model, "meta_graphs", 2, meta_graph},
    {meta_graph, "meta_info_def", 1, meta_info}, {meta_graph, "graph_def", 2, graph},
    {meta_graph, "saver_def", 3, saver}, {meta_graph, "collection_def", 4, collection_entry},
    {meta_graph, "signature_def", 5, signature_entry}, {meta_graph, "asset_file_def", 6, asset},
    {meta_graph, "object_graph_def", 7, object_graph},
    {meta_info, "tags", 4, string},
    {saver, "restore_op_name", 3, string},
    {collection_entry, "key", 1, string}, {collection_entry, "value", 2, collection},
    {collection, "node_list", 1, node_list}, {node_list, "value", 1, string},
    {collection, "any_list", 5, any_list}, {any_list, "value", 1, any}, {any, "value", 2, string},
    {signature_entry, "key", 1, string}, {signature_entry, "value", 2, signature},
    {signature, "inputs", 1, port_entry}, {signature, "outputs", 2, port_entry},
    {port_entry, "key", 1, string}, {port_entry, "value", 2, tensor_info},
    {tensor_info, "name", 1, string}, {tensor_info, "dtype", 2, data_type}, {tensor_info, "tensor_shape", 3, shape},
    {asset, "tensor_info", 1, tensor_info}, {asset, "filename", 2, string},

    {object_graph, "nodes", 1, object}, {object_graph, "concrete_functions", 2, concrete_entry},
    {object, "children", 1, child}, {object, "user_object", 4, user_object}, {object, "function", 6, saved_function},
    {object, "variable", 7, variable}, {object, "constant", 9, constant}, {object, "asset", 5, saved_asset},
    {saved_asset, "asset_file_def_index", 1, integer},
    {child, "node_id", 1, integer}, {child, "local_name", 2, string},
    {user_object, "identifier", 1, string}, {user_object, "metadata", 3, string},
    {variable, "name", 6, string}, {constant, "operation", 1, string},
    {saved_function, "concrete_functions", 1, string},
    {concrete_entry, "key", 1, string}, {concrete_entry, "value", 2, concrete_function},
    {concrete_function, "bound_inputs", 2, integer},

    {graph, "node", 1, node}, {graph, "library", 2, library}, {graph, "version", 3, integer},
    {graph, "versions", 4, versions}, {versions, "producer", 1, integer},
    {library, "function", 1, function},
    {function, "signature", 1, op_def}, {function, "node_def", 3, node}, {function, "ret", 4, name_entry},
    {function, "attr", 5, attribute_entry}, {function, "control_ret", 6, name_entry},
    {op_def, "name", 1, string}, {op_def, "input_arg", 2, argument}, {op_def, "output_arg", 3, argument},
    {argument, "name", 1, string},
    {name_entry, "key", 1, string}, {name_entry, "value", 2, string},

    {node, "name", 1, string}, {node, "op", 2, string}, {node, "input", 3, string}, {node, "attr", 5, attribute_entry},
    {attribute_entry, "key", 1, string}, {attribute_entry, "value", 2, attribute},
    {attribute, "list", 1, attribute_list}, {attribute, "s", 2, string}, {attribute, "i", 3, integer},
    {attribute, "f", 4, float32}, {attribute, "b", 5, boolean}, {attribute, "type", 6, data_type},
    {attribute, "shape", 7, shape}, {attribute, "tensor", 8, tensor}, {attribute, "placeholder", 9, string},
    {attribute, "func", 10, function_reference},
    {attribute_list, "s", 2, string}, {attribute_list, "i", 3, integer}, {attribute_list, "f", 4, float32},
    {attribute_list, "b", 5, boolean}, {attribute_list, "type", 6, data_type}, {attribute_list, "shape", 7, shape},
    {attribute_list, "func", 9, function_reference},
    {function_reference, "name", 1, string},

    {tensor, "dtype", 1, data_type}, {tensor, "tensor_shape", 2, shape}, {tensor, "tensor_content", 4, string},
    {tensor, "float_val", 5, float32}, {tensor, "double_val", 6, float64}, {tensor, "int_val", 7, integer},
    {tensor, "string_val", 8, string}, {tensor, "scomplex_val", 9, float32}, {tensor, "int64_val", 10, integer},
    {tensor, "bool_val", 11, boolean}, {tensor, "dcomplex_val", 12, float64}, {tensor, "half_val", 13, integer},
    {tensor, "uint32_val", 16, integer}, {tensor, "uint64_val", 17, integer},
    {shape, "dim", 2, dimension}, {shape, "unknown_rank", 3, boolean}, {dimension, "size", 1, integer},
};
// clang-format on

}  // namespace field_table

/// Null for a field that is not read.
constexpr const ProtoField* find_field(Proto message, std::string_view name) {
  for (const ProtoField& field : field_table::kFields) {
    if (field.message == message && field.name == name) return &field;
  }
  return nullptr;
}

/// Does not compile for a field that the table lacks.
consteval std::uint32_t number_of(Proto message, std::string_view name) { return find_field(message, name)->number; }

}  // namespace weightmap::converter::tensorflow
