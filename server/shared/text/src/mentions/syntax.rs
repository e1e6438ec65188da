//! Which scanner reads which file.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    GdScript,
    CSharp,
    Shader,
    /// Godot's own text formats, and the configuration files that quote as they do.
    Stored,
    /// A `.gdextension`, whose relative paths start at its own folder.
    Manifest,
    /// A model, a map or a font that names its other files under one of these keys.
    Linking(&'static [&'static str]),
    /// An `.obj` or its `.mtl`.
    Wavefront,
    /// A table whose cells need no quotes.
    Table,
    /// Text in which a path needs no quotes.
    Words,
    /// Any other text, in which a relative path has quotes.
    Quoted,
    /// One string of a binary resource.
    Value,
    /// The path of a binary resource's dependency.
    Dependency,
}

impl Syntax {
    /// The syntax of a known kind of text file, by its extension in lower case.
    pub fn of(extension: &str) -> Option<Self> {
        Some(match extension {
            "gd" => Self::GdScript,
            "cs" => Self::CSharp,
            "gdshader" | "gdshaderinc" | "glsl" => Self::Shader,
            "tscn" | "escn" | "tres" | "godot" | "import" | "cfg" | "toml" => Self::Stored,
            "gdextension" => Self::Manifest,
            "gltf" => Self::Linking(&["uri"]),
            "tmx" | "tsx" | "tmj" | "tsj" => Self::Linking(&["source", "image", "template"]),
            "ldtk" => Self::Linking(&["relPath", "bgRelPath", "externalRelPath"]),
            "fnt" => Self::Linking(&["file"]),
            "obj" | "mtl" => Self::Wavefront,
            "csv" | "tsv" => Self::Table,
            "txt" | "yaml" | "yml" | "ini" => Self::Words,
            "json" | "xml" | "po" => Self::Quoted,
            _ => return None,
        })
    }
}
