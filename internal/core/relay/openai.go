package relay

import "net/http"

const readStored = "read stored data"

// responsesRequest is what passes of a request to OpenAI's Responses API. No item keeps its id, by
// which the provider would look up a stored one.
func responsesRequest() members {
	text := members{}.with("text")
	parts := list(typed(types{
		"input_text": text, "output_text": text, "summary_text": text, "reasoning_text": text,
		"refusal":           members{}.with("refusal"),
		"encrypted_content": members{}.with("encrypted_content"),
		"input_image":       members{"image_url": imageURL, "file_id": refused(readStored)}.with("detail"),
	}).object)
	function := members{"parameters": schema}.with("name", "description", "strict", "defer_loading")
	grammar := plainObject("type", "syntax", "definition")
	custom := members{"format": grammar}.with("name", "description", "defer_loading")
	ownTools := typed(types{"function": function, "custom": custom})
	tools := list(typed(types{
		"function":  function,
		"custom":    custom,
		"namespace": members{"tools": list(ownTools.object)}.with("name", "description"),
		// It searches only the tools of the request.
		"tool_search": members{"parameters": schema}.with("execution", "description"),
	}).object)
	message := members{"content": textOr(parts)}.with("role", "phase")
	call := members{}.with("call_id", "name", "namespace", "arguments", "input")
	result := members{"output": textOr(parts)}.with("call_id")
	items := typed(types{
		"":                        message,
		"message":                 message,
		"reasoning":               members{"summary": parts, "content": parts}.with("encrypted_content"),
		"compaction":              members{}.with("encrypted_content"),
		"agent_message":           members{"content": parts}.with("author", "recipient"),
		"function_call":           call,
		"custom_tool_call":        call,
		"function_call_output":    result,
		"custom_tool_call_output": result,
		"additional_tools":        members{"tools": tools}.with("role"),
		"tool_search_call":        members{"arguments": data}.with("call_id", "execution", "status"),
		"tool_search_output":      members{"tools": tools}.with("call_id", "execution", "status"),
	})
	named := members{}.with("name")
	format := members{"schema": schema}.with("type", "name", "description", "strict")
	return members{
		"input":                textOr(list(items.object)),
		"tools":                tools,
		"tool_choice":          textOr(typed(types{"function": named, "custom": named}).object),
		"reasoning":            plainObject("effort", "summary", "context"),
		"include":              list(oneOf("reasoning.encrypted_content")),
		"text":                 members{"format": format.object}.with("verbosity").object,
		"previous_response_id": refused(readStored),
		"conversation":         refused(readStored),
		"prompt":               refused(readStored),
		"background":           refused("store the reply"),
	}.with("instructions", "stream", "parallel_tool_calls", "prompt_cache_key", "temperature", "top_p")
}

func responsesHeader(from http.Header) http.Header {
	const lite = "X-Openai-Internal-Codex-Responses-Lite" // says that the tools are declared in the input
	if from.Get(lite) == "true" {
		return http.Header{lite: {"true"}}
	}
	return http.Header{}
}

// chatRequest is what passes of a request to Chat Completions, with what the servers that copy it have added.
func chatRequest() members {
	cache := plainObject("type")
	parts := typed(types{
		"text":      members{"cache_control": cache}.with("text"),
		"image_url": {"image_url": members{"url": imageURL}.with("detail").object, "cache_control": cache},
	})
	signature := members{"google": plainObject("thought_signature")}
	call := members{
		"function": plainObject("name", "arguments"), "extra_content": signature.object, "cache_control": cache,
	}.with("id")
	message := members{
		"cache_control":     cache,
		"content":           textOr(list(parts.object)),
		"tool_calls":        list(typed(types{"function": call}).object),
		"reasoning_details": list(plainObject("type", "text", "summary", "data", "signature", "format", "index")),
		"audio":             refused(readStored),
	}.with("role", "name", "tool_call_id", "reasoning_content", "reasoning")
	function := members{"parameters": schema}.with("name", "description", "strict")
	format := members{"json_schema": members{"schema": schema}.with("name", "description", "strict").object}
	return members{
		"messages":           list(message.object),
		"tools":              list(typed(types{"function": {"function": function.object}}).object),
		"tool_choice":        textOr(typed(types{"function": {"function": plainObject("name")}}).object),
		"response_format":    format.with("type").object,
		"stop":               textOr(list(scalar)),
		"web_search_options": refused("search"),
		"search_parameters":  refused("search"),
		"plugins":            refused("search or fetch"),
		"data_sources":       refused("search"),
	}.with("stream", "temperature", "top_p", "seed", "parallel_tool_calls", "reasoning_effort", "verbosity")
}
