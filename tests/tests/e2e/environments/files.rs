use futures_util::future::join_all;
use serde_json::json;
use specloom_tests::harness::eventually;
use specloom_tests::project::{gzip, tar, zip};

use super::project;
use crate::manage::Fixture;

#[tokio::test]
async fn files_go_in_by_path_and_come_back_unchanged() {
    let it = Fixture::start("").await;
    let project =
        project(&it, &[("a/b/page.html", "<p>"), ("a.txt", "old"), ("a0", ""), ("名 前", "n")])
            .await;
    project.put("a.txt", [0, 255]).await.ok();
    it.alice.post(&format!("{}/directories", project.path), json!({"path": "e/f/"})).await.ok();
    assert_eq!(
        project.tree().await,
        ["a/", "a.txt", "a/b/", "a/b/page.html", "a0", "e/", "e/f/", "名 前"]
    );
    assert_eq!(
        (&*project.get("/files/a.txt").await.bytes, &*project.get("/files/a0").await.bytes),
        (&[0, 255][..], &[][..])
    );
    let page = project.get("/files/a/b/page.html").await;
    assert_eq!(
        [&page.headers["content-type"], &page.headers["x-content-type-options"]],
        ["text/html", "nosniff"]
    );

    for path in ["..%2Fout", "%2Fout", "a%00", "a", "a.txt/inner"] {
        project.put(path, "x").await.refused(422, "environment_invalid");
    }
    project.get("/files/a").await.refused(422, "environment_invalid");
    it.alice.delete(&format!("{}/files/a", project.path)).await.ok();
    it.alice.delete(&format!("{}/files/a", project.path)).await.refused(404, "file_not_found");
    project.get("/files/a/b/page.html").await.refused(404, "file_not_found");
    assert_eq!(project.tree().await, ["a.txt", "a0", "e/", "e/f/", "名 前"]);
    assert_eq!(project.get("").await.ok()["files"], json!({"count": 3, "bytes": 3}));
}

#[tokio::test]
async fn files_sent_at_once_are_all_counted() {
    let it = Fixture::start("").await;
    let project = project(&it, &[]).await;
    let project = &project;
    join_all((0..16).map(|n| async move { project.put(&format!("d/{}", n / 2), "xx").await.ok() }))
        .await;
    assert_eq!(project.get("").await.ok()["files"], json!({"count": 8, "bytes": 16}));
}

#[tokio::test]
async fn every_way_of_archiving_a_project_gives_the_same_source() {
    let it = Fixture::start("").await;
    let project = project(&it, &[]).await;
    let plain = [("a.txt", "1"), ("src/b.txt", "22")];
    for archive in [
        zip(&plain),
        tar(&plain),
        gzip(tar(&[("./", ""), ("./a.txt", "1"), ("./src/", ""), ("./src/b.txt", "22")])),
        tar(&[("top/", ""), ("top/a.txt", "old"), ("top/src/b.txt", "22"), ("top/a.txt", "1")]),
        zip(&[("top\\a.txt", "1"), ("top\\src\\b.txt", "22")]),
        zip(&[
            ("top/a.txt", "1"),
            ("top/src/b.txt", "22"),
            ("__MACOSX/top/._a.txt", "x"),
            (".DS_Store", "x"),
        ]),
    ] {
        project.put("stale", "x").await.ok();
        assert_eq!(
            project.import("?replace=1", archive).await.ok(),
            json!({"written": 2, "skipped": 0, "count": 2, "bytes": 3})
        );
        assert_eq!(project.tree().await, ["a.txt", "src/", "src/b.txt"]);
        assert_eq!(
            [
                project.get("/files/a.txt").await.text(),
                project.get("/files/src/b.txt").await.text()
            ],
            ["1", "22"]
        );
    }
    assert_eq!(
        project.import("", zip(&[("a.txt", "333"), ("c", "")])).await.ok(),
        json!({"written": 2, "skipped": 0, "count": 3, "bytes": 5})
    );
}

#[tokio::test]
async fn unsafe_members_never_land() {
    let it = Fixture::start("").await;
    let project = project(&it, &[]).await;
    let members = [
        ("good", "1"),
        ("../up", "x"),
        ("/root-level", "x"),
        ("a/../../up", "x"),
        ("link", "-> .."),
    ];
    assert_eq!(project.import("", tar(&members)).await.ok()["skipped"], 4);
    assert_eq!(project.import("", zip(&members[..4])).await.ok()["skipped"], 3);
    project.import("?replace=1", tar(&members[1..])).await.refused(422, "environment_invalid");
    assert_eq!(project.tree().await, ["good"]);
}

#[tokio::test]
async fn refused_import_changes_nothing() {
    let it = Fixture::start(
        "[limits]\nupload_bytes = 20000\n[environments]\nsource_bytes = 30000\nsource_entries = 5",
    )
    .await;
    let project = project(&it, &[("kept", "1")]).await;
    let (large, fair) = ("0".repeat(20_001), "0".repeat(15_000));
    for (archive, limit) in [
        (zip(&[("a", &large)]), 20_000),
        (gzip(tar(&[("a", &fair), ("../b", &fair), ("c", "1")])), 30_000),
        (zip(&[("a", &fair), ("b", &fair)]), 30_000),
        (zip(&[("a/b/c/d/e/f", ""), ("g", "")]), 30_000),
        (large.clone().into(), 20_000),
    ] {
        assert_eq!(
            project.import("", archive).await.refused(413, "file_too_large")["detail"]["max_bytes"],
            limit
        );
    }
    project.put("a", &*large).await.refused(413, "file_too_large");

    let whole = tar(&[("a", &fair[..2000]), ("b", "")]);
    let mut damaged = gzip(whole.clone());
    damaged.truncate(damaged.len() - 4);
    let mut sparse = tar::Builder::new(Vec::new());
    sparse.append_pax_extensions([("GNU.sparse.major", &b"1"[..])]).unwrap();
    for archive in [
        [sparse.get_ref().clone(), whole.clone()].concat(),
        Vec::new(),
        b"not an archive".into(),
        whole[..1024].into(),
        damaged,
        zip(&[("a", ""), ("a/b", "")]),
    ] {
        project.import("?replace=1", archive).await.refused(422, "environment_invalid");
    }
    for body in [
        json!({}),
        json!({"git": {"url": it.forbidden}}),
        json!({"git": {"url": "a.git"}}),
        json!({"git": {"url": it.allowed, "ref": "--x"}}),
    ] {
        it.alice
            .post(&format!("{}/import", project.path), body)
            .await
            .refused(422, "environment_invalid");
    }
    assert_eq!(project.tree().await, ["kept"]);
}

#[tokio::test]
async fn bytes_are_deleted_with_their_last_use() {
    let it = Fixture::start("").await;
    let project = project(&it, &[("a", "1"), ("a", "2"), ("b", "3")]).await;
    let folder = it.server.folder().join("data/blobs/environments");
    let blobs_become = async |count| {
        eventually(async || (folder.read_dir().map_or(0, Iterator::count) == count).then_some(()))
            .await
    };
    project.import("", zip(&[("b", "4"), ("c", "5")])).await.ok();
    project.put("b", "6").await.ok();
    project.put("c/d", "7").await.refused(422, "environment_invalid");
    project.build().await;
    blobs_become(4).await;
    assert_eq!(project.get("/files/c").await.text(), "5");
    it.alice.delete(&project.path).await.ok();
    blobs_become(0).await;
}
