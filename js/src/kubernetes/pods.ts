// A list of pods without their containers. Those are other people's, and may have passwords in
// their environment or their arguments.

import type { wit } from "../component.js";
import { itemsOf, jsonBytes, membersOf, parseObject } from "../json.js";

/** Leaves any response alone that is not a list. */
export function withoutContainers(response: wit.Response): wit.Response {
  const list = parseObject(response.body);
  if (!list || !Array.isArray(list.items)) return response;
  for (const pod of itemsOf(list.items).map(membersOf)) {
    const [spec, metadata] = [membersOf(pod.spec), membersOf(pod.metadata)];
    delete spec.containers;
    delete spec.ephemeralContainers;
    delete spec.initContainers;
    // These two hold copies of the containers, or of their names.
    delete metadata.managedFields;
    delete membersOf(metadata.annotations)["kubectl.kubernetes.io/last-applied-configuration"];
  }
  return { ...response, body: jsonBytes(list) };
}
