import type { PermissionRequest } from "../../../policy/authority.js";
import type { Rulings } from "./rulings.js";

/** A prompt is titled with its first resource. The title is judged like a path, so it is left out where that would deny. */
export async function withTitle(request: PermissionRequest, rulings: Rulings): Promise<PermissionRequest> {
  const { permission, patterns, metadata } = request;
  if (permission !== "edit" || typeof metadata.title !== "string") return request;
  const { action } = await rulings.review(permission, [metadata.title]);
  return action === "deny" ? request : { ...request, patterns: [metadata.title, ...patterns] };
}
