// TypeScript declarations for the JSON Schemas in a manifest.

import { compile, type JSONSchema } from "json-schema-to-typescript";

interface Schema {
  type?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  additionalProperties?: Schema | boolean;
}

/** What the generator needs of a manifest, whose full type is among the things that it writes. */
export interface Manifest {
  kinds: Record<string, { props: Schema; attributes: Schema }>;
  protocol?: Record<string, JSONSchema>;
  failures?: Record<string, { transient: boolean }>;
}

const OPTIONS = {
  bannerComment: "// Generated from the component's manifest.",
  ignoreMinAndMaxItems: true,
};

function record(properties: Record<string, JSONSchema>): JSONSchema {
  const required = Object.keys(properties);
  return { type: "object", properties, required, additionalProperties: false };
}

/** The manifest's schemas leave out that an attribute which need not be there may be null. */
function prepare(schema: Schema, nullable: boolean): JSONSchema {
  if (schema.type === undefined) return { ...schema, tsType: "unknown" } as JSONSchema;
  const { properties, required = [], items, additionalProperties: values } = schema;
  const members = Object.entries(properties ?? {}).map(([name, member]) => {
    const prepared = prepare(member, nullable);
    const mayBeNull = nullable && member.type !== undefined && !required.includes(name);
    return [name, mayBeNull ? { ...prepared, type: [member.type, "null"] } : prepared] as const;
  });
  return {
    ...schema,
    ...(properties && { properties: Object.fromEntries(members), additionalProperties: false }),
    ...(items && { items: prepare(items, nullable) }),
    ...(typeof values === "object" && { additionalProperties: prepare(values, nullable) }),
  } as JSONSchema;
}

export function declareKinds(kinds: Manifest["kinds"]): Promise<string> {
  const entries = Object.entries(kinds).map(([name, { props, attributes }]) => {
    const shapes = { props: prepare(props, false), attributes: prepare(attributes, true) };
    return [name, record(shapes)] as const;
  });
  return compile(record(Object.fromEntries(entries)), "Kinds", OPTIONS);
}

/** The library would declare an object for a schema that allows any value. */
function markAnyValue(schema: JSONSchema): JSONSchema {
  if (!schema.properties) return schema;
  const members = Object.entries(schema.properties).map(([name, member]) => {
    const isOpen = Object.keys(member).every((key) => ["description", "default"].includes(key));
    return [name, isOpen ? { ...member, tsType: "unknown" } : member] as const;
  });
  return { ...schema, properties: Object.fromEntries(members) };
}

/** Declares `Protocol`, which has each type of the protocol as a member. */
export function declareProtocol(protocol: Record<string, JSONSchema>): Promise<string> {
  const names = Object.keys(protocol);
  const references = names.map((name) => [name, { $ref: `#/protocol/${name}` }] as const);
  const types = Object.entries(protocol).map(([name, it]) => [name, markAnyValue(it)] as const);
  const schema = { ...record(Object.fromEntries(references)), protocol: Object.fromEntries(types) };
  return compile(schema, "Protocol", { ...OPTIONS, additionalProperties: false });
}
